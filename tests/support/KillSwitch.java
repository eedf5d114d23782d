import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Follows the kill switches of test runs over OFREP. Only a run's first record waits for an answer. */
public final class KillSwitch {
  private final HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final Map<String, Long> openUntil = new ConcurrentHashMap<>();
  private final String server;

  public KillSwitch(String server) {
    this.server = server;
    Executors.newSingleThreadScheduledExecutor()
        .scheduleWithFixedDelay(() -> openUntil.replaceAll(this::ask), 0, 100, TimeUnit.MILLISECONDS);
  }

  public boolean isOpen(String run) {
    return System.nanoTime() < openUntil.computeIfAbsent(run, unknown -> ask(run, System.nanoTime()));
  }

  /** Without an answer, the last one holds until it is five seconds old. */
  private long ask(String run, long earlier) {
    long now = System.nanoTime();
    try {
      HttpRequest request =
          HttpRequest.newBuilder(URI.create(server + "/ofrep/v1/evaluate/flags/weir.run." + run))
              .header("Content-Type", "application/json")
              .timeout(Duration.ofSeconds(4))
              .POST(HttpRequest.BodyPublishers.ofString("{}"))
              .build();
      if (client.send(request, HttpResponse.BodyHandlers.ofString()).body().contains("\"value\":true")) {
        return now + TimeUnit.SECONDS.toNanos(5);
      }
      if (now < earlier) System.out.println("test run " + run + " has ended");
      return now;
    } catch (Exception unanswered) {
      return earlier;
    }
  }
}
