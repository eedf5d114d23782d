import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

/**
 * The catalog and clicks mappings as Kafka Streams jobs. Arguments: MAPPING BROKER INPUT RECORDS STATE_FOLDER. Each
 * line on standard input names a topic, to which the job then maps all of the input. It is answered with the
 * milliseconds from the first record on.
 */
public class StreamsMappings {
  static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  static Properties settings(String broker, String application, String stateFolder) {
    Properties settings = new Properties();
    settings.put("application.id", application);
    settings.put("bootstrap.servers", broker);
    settings.put("state.dir", stateFolder);
    settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
    settings.put("enable.metrics.push", false);
    settings.put("buffered.records.per.partition", 20_000);
    settings.put("max.poll.records", 5_000);
    settings.put("receive.buffer.bytes", -1);
    settings.put("send.buffer.bytes", -1);
    settings.put("producer.batch.size", 256 * 1024);
    settings.put("producer.acks", "all");
    settings.put("producer.compression.type", "none");
    return settings;
  }

  static <T> long runJob(Mapping<T> mapping, String input, String output, long records, Properties settings)
      throws InterruptedException {
    ObjectReader reader = JSON.readerFor(mapping.input());
    LongAdder seen = new LongAdder();
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(input, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
        .mapValues(body -> {
          try {
            seen.increment();
            Object result = mapping.apply(reader.readValue(body));
            return result == null ? null : JSON.writeValueAsBytes(result);
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        })
        .filter((key, body) -> body != null)
        .to(output, Produced.with(Serdes.ByteArray(), Serdes.ByteArray()));

    long start = 0;
    try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
      streams.start();
      while (seen.sum() < records) {
        if (streams.state().hasStartedOrFinishedShuttingDown()) throw new IllegalStateException("the job failed");
        if (seen.sum() == 0) start = System.nanoTime();
        Thread.sleep(10);
      }
    }
    return (System.nanoTime() - start) / 1_000_000;
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    for (String output; (output = requests.readLine()) != null;) {
      System.out.println(runJob(Mapping.named(arguments[0]), arguments[2], output, Long.parseLong(arguments[3]),
          settings(arguments[1], output, arguments[4])));
    }
  }
}
