import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Map;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;

/** Gives a Java producer's records the three headers of a test event. It is for one sending thread. */
public final class Stamps implements ProducerInterceptor<byte[], byte[]> {
  private final byte[] run = "plan-20260101-000000-0000".getBytes(US_ASCII);
  private long sequence;
  private long stampedMs;
  private byte[] stamp;

  @Override
  public ProducerRecord<byte[], byte[]> onSend(ProducerRecord<byte[], byte[]> record) {
    long nowMs = System.currentTimeMillis();
    if (nowMs != stampedMs) {
      stampedMs = nowMs;
      stamp = Long.toString(nowMs).getBytes(US_ASCII);
    }
    record.headers().add("load-test-id", run).add("src-timestamp", stamp);
    record.headers().add("load-test-seq", Long.toString(++sequence).getBytes(US_ASCII));
    return record;
  }

  @Override
  public void onAcknowledgement(RecordMetadata metadata, Exception failure) {}

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
