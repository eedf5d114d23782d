import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.DeserializationFeature;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/**
 * The catalog and clicks mappings as Flink jobs. Arguments: MAPPING INPUT OUTPUT PARALLELISM. Each line on
 * standard input runs the job once, and is answered with the milliseconds that it took.
 */
public class FlinkMappings {
  static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  record Mapper<T>(Mapping<T> mapping) implements FlatMapFunction<String, String> {
    @Override
    public void flatMap(String line, Collector<String> out) throws Exception {
      Object result = mapping.apply(JSON.readValue(line, mapping.input()));
      if (result != null) out.collect(JSON.writeValueAsString(result));
    }
  }

  static long runJob(String mapping, Path input, Path output, int parallelism) throws Exception {
    Configuration settings = new Configuration();
    settings.setString("rest.bind-address", "127.0.0.1");
    settings.setString("jobmanager.bind-host", "127.0.0.1");
    settings.setString("taskmanager.bind-host", "127.0.0.1");
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.createLocalEnvironment(parallelism, settings);
    flink.setRuntimeMode(RuntimeExecutionMode.BATCH);
    flink.getConfig().enableObjectReuse();
    flink.fromSource(FileSource.forRecordStreamFormat(new TextLineInputFormat(), input).build(),
            WatermarkStrategy.noWatermarks(), "input")
        .setParallelism(parallelism)
        .flatMap(new Mapper<>(Mapping.named(mapping)), Types.STRING)
        .sinkTo(FileSink.forRowFormat(output, new SimpleStringEncoder<String>()).build());
    return flink.execute(mapping).getNetRuntime();
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    while (requests.readLine() != null) {
      System.out.println(runJob(arguments[0], new Path(arguments[1]), new Path(arguments[2]),
          Integer.parseInt(arguments[3])));
    }
  }
}
