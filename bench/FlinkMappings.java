import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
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
 *
 * <p>Records are bound to classes that have only the fields in use, so the parser skips the rest.
 */
public class FlinkMappings {
  static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  record Brand(String name) {}
  record Category(List<String> path) {}
  record Image(String url) {}
  record Price(double sale) {}
  record Variant(String size, long stock, Price price) {}
  record Product(String id, String name, Brand brand, Category category, List<Image> images,
                 List<Variant> variants, long stock, long updatedAt) {}
  record Summary(String i, String n, String b, String c, double p, List<String> s, String m, long u) {}

  static class Catalog implements FlatMapFunction<String, String> {
    @Override
    public void flatMap(String line, Collector<String> out) throws Exception {
      Product product = JSON.readValue(line, Product.class);
      if (product.stock <= 0 && product.updatedAt <= 1735689600000L) return;
      double lowest = Double.POSITIVE_INFINITY;
      List<String> sizes = new ArrayList<>();
      for (Variant variant : product.variants) {
        lowest = Math.min(lowest, variant.price.sale);
        if (variant.stock > 0) sizes.add(variant.size);
      }
      out.collect(JSON.writeValueAsString(new Summary(product.id, product.name, product.brand.name,
          product.category.path.getLast(), lowest, sizes, product.images.getFirst().url, product.updatedAt)));
    }
  }

  record User(String id) {}
  record Context(String page) {}
  record Click(String type, long ts, User user, Context context, double amount) {}
  record FlatClick(String user, String type, double amount, String page, long ts) {}

  static class Clicks implements FlatMapFunction<String, String> {
    @Override
    public void flatMap(String line, Collector<String> out) throws Exception {
      Click click = JSON.readValue(line, Click.class);
      if (click.type.equals("heartbeat")) return;
      out.collect(JSON.writeValueAsString(
          new FlatClick(click.user.id, click.type, click.amount, click.context.page, click.ts)));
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
        .flatMap(mapping.equals("catalog") ? new Catalog() : new Clicks())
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
