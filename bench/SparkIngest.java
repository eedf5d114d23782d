import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The ingest job in Spark. Arguments: the inbox, the output folder, the cores, and the verdict in SQL. */
public final class SparkIngest {
  public static void main(String[] arguments) throws Exception {
    Path inbox = Path.of(arguments[0]);
    Path output = Path.of(arguments[1]);
    SparkSession spark = SparkSession.builder()
        .master("local[" + arguments[2] + "]")
        .config("spark.ui.enabled", false)
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", arguments[2])
        .config("spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version", 2)
        .getOrCreate();

    var requests = new BufferedReader(new InputStreamReader(System.in));
    for (String request = requests.readLine(); request != null; request = requests.readLine()) {
      long start = System.nanoTime();
      Path bronze = Files.createDirectories(output.resolve("bronze"));
      try (var files = Files.list(inbox)) {
        for (Path file : files.toList()) Files.copy(file, bronze.resolve(file.getFileName()));
      }
      Dataset<Row> judged = spark.read().parquet(inbox.toString())
          .selectExpr("*", "_metadata.file_name AS _file", "_metadata.row_index + 1 AS _row", arguments[3] + " AS code")
          .selectExpr("*", "code = '' AS valid");
      judged.write().partitionBy("valid").parquet(output.resolve("silver").toString());
      judged.filter("valid").drop("code", "valid").write().parquet(output.resolve("events").toString());
      judged.groupBy("_file", "code").count().write().json(output.resolve("counts").toString());
      System.out.println((System.nanoTime() - start) / 1_000_000);
    }
    spark.stop();
  }
}
