import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.tools.ProducerPerformance;

/** Runs kafka-producer-perf-test, with this program's arguments, on each topic that it reads from its input. */
public final class ProducerPeer {
  public static void main(String[] arguments) throws Exception {
    PrintStream answers = System.out;
    System.setOut(new PrintStream(OutputStream.nullOutputStream()));
    BufferedReader topics = new BufferedReader(new InputStreamReader(System.in));
    for (String topic = topics.readLine(); topic != null; topic = topics.readLine()) {
      List<String> all = new ArrayList<>(List.of("--topic", topic));
      all.addAll(List.of(arguments));
      long start = System.nanoTime();
      ProducerPerformance.main(all.toArray(String[]::new));
      answers.println((System.nanoTime() - start) / 1_000_000);
    }
  }
}
