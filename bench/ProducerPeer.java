import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.tools.ProducerPerformance;

/**
 * Runs kafka-producer-perf-test for each line of its input: a topic, and then " stamped" or nothing. This
 * program's arguments, which end with the producer's properties, are passed on.
 */
public final class ProducerPeer {
  public static void main(String[] arguments) throws Exception {
    PrintStream answers = System.out;
    System.setOut(new PrintStream(OutputStream.nullOutputStream()));
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      List<String> all = new ArrayList<>(List.of("--topic", line.split(" ")[0]));
      all.addAll(List.of(arguments));
      if (line.endsWith(" stamped")) all.add("interceptor.classes=" + Stamps.class.getName());
      long start = System.nanoTime();
      ProducerPerformance.main(all.toArray(String[]::new));
      answers.println((System.nanoTime() - start) / 1_000_000);
    }
  }
}
