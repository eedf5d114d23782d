import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;

/**
 * Copies a topic and its twin, with faults for a load test to find. Its arguments are the broker, a state folder,
 * the input and output topics, two more for a version of the job that writes test records to production, and
 * the URL of the kill switch.
 */
public final class FaultyStreamsJob {
  /** Loses every hundredth test event, repeats three, and stalls once. */
  static final class Faults extends ContextualFixedKeyProcessor<String, String, String> {
    private final KillSwitch killSwitch;

    Faults(KillSwitch killSwitch) {
      this.killSwitch = killSwitch;
    }

    private static String stamp(FixedKeyRecord<String, String> record, String name) {
      return new String(record.headers().lastHeader(name).value(), StandardCharsets.UTF_8);
    }

    @Override
    public void process(FixedKeyRecord<String, String> record) {
      if (!killSwitch.isOpen(stamp(record, "load-test-id"))) return;
      long number = Long.parseLong(stamp(record, "load-test-seq"));
      if (number == 250) stall();
      if (number % 100 != 0) context().forward(record);
      if (List.of(7L, 503L, 999L).contains(number)) context().forward(record);
    }

    private static void stall() {
      try {
        Thread.sleep(1400);
      } catch (InterruptedException interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    KillSwitch killSwitch = new KillSwitch(arguments[6]);
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(arguments[2]).to(arguments[3]);
    builder.<String, String>stream(arguments[2] + "_test")
        .processValues(() -> new Faults(killSwitch))
        .to(arguments[3] + "_test");
    builder.stream(List.of(arguments[4], arguments[4] + "_test")).to(arguments[5]);

    Properties settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, arguments[2] + "-job");
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, arguments[0]);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, arguments[1]);
    settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    KafkaStreams streams = new KafkaStreams(builder.build(), settings);
    streams.setStateListener((state, earlier) -> System.out.println(state));
    streams.start();
    Thread.currentThread().join();
  }
}
