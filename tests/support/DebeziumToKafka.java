import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.JsonByteArray;
import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Debezium's engine, writing to a topic as Kafka Connect would. Each line of input names a file of
 * properties. It is answered, once `events` events are written, with the milliseconds since the first.
 */
public class DebeziumToKafka {
  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String path; (path = input.readLine()) != null; ) {
      var properties = new Properties();
      properties.load(new FileReader(path));
      System.out.println(capture(properties));
    }
    System.exit(0);
  }

  static long capture(Properties properties) throws Exception {
    String topic = properties.getProperty("topic");
    var unsent = new CountDownLatch(Integer.parseInt(properties.getProperty("events")));
    var started = new AtomicLong();
    Map<String, Object> settings =
        Map.of("bootstrap.servers", properties.getProperty("brokers"), "batch.size", 1 << 20, "linger.ms", 20);
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        DebeziumEngine<ChangeEvent<byte[], byte[]>> engine =
            DebeziumEngine.create(JsonByteArray.class)
                .using(properties)
                .using((succeeded, message, error) -> {
                  if (succeeded || unsent.getCount() == 0) return;
                  System.err.println(message);
                  Runtime.getRuntime().halt(1);
                })
                .notifying((events, committer) -> {
                  started.compareAndSet(0, System.nanoTime());
                  for (var event : events) {
                    producer.send(new ProducerRecord<>(topic, event.key(), event.value()));
                    committer.markProcessed(event);
                    unsent.countDown();
                  }
                  committer.markBatchFinished();
                })
                .build()) {
      new Thread(engine).start();
      unsent.await();
      producer.flush();
      return (System.nanoTime() - started.get()) / 1_000_000;
    }
  }
}
