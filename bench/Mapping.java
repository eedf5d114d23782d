import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/**
 * The catalog and clicks mappings, for the peers that run on a JVM. Records are bound to classes that have only
 * the fields in use, so the parser skips the rest.
 */
public interface Mapping<T> extends Serializable {
  Class<T> input();

  /** Null for a record that is filtered out. */
  Object apply(T record);

  static Mapping<?> named(String name) {
    return name.equals("catalog") ? new Catalog() : new Clicks();
  }

  record Brand(String name) {}
  record Category(List<String> path) {}
  record Image(String url) {}
  record Price(double sale) {}
  record Variant(String size, long stock, Price price) {}
  record Product(String id, String name, Brand brand, Category category, List<Image> images,
                 List<Variant> variants, long stock, long updatedAt) {}
  record Summary(String i, String n, String b, String c, double p, List<String> s, String m, long u) {}

  class Catalog implements Mapping<Product> {
    public Class<Product> input() {
      return Product.class;
    }

    public Summary apply(Product product) {
      if (product.stock <= 0 && product.updatedAt <= 1735689600000L) return null;
      double lowest = Double.POSITIVE_INFINITY;
      List<String> sizes = new ArrayList<>();
      for (Variant variant : product.variants) {
        lowest = Math.min(lowest, variant.price.sale);
        if (variant.stock > 0) sizes.add(variant.size);
      }
      return new Summary(product.id, product.name, product.brand.name, product.category.path.getLast(), lowest,
          sizes, product.images.getFirst().url, product.updatedAt);
    }
  }

  record User(String id) {}
  record Context(String page) {}
  record Click(String type, long ts, User user, Context context, double amount) {}
  record FlatClick(String user, String type, double amount, String page, long ts) {}

  class Clicks implements Mapping<Click> {
    public Class<Click> input() {
      return Click.class;
    }

    public FlatClick apply(Click click) {
      if (click.type.equals("heartbeat")) return null;
      return new FlatClick(click.user.id, click.type, click.amount, click.context.page, click.ts);
    }
  }
}
