<?xml version="1.0" encoding="UTF-8"?>
<!-- Names Elastic's own distribution for integration tests: the server, with few of its modules. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir</groupId>
  <artifactId>elasticsearch-server</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.elasticsearch.distribution.integ-test-zip</groupId>
      <artifactId>elasticsearch</artifactId>
      <version>8.19.4</version>
      <type>zip</type>
    </dependency>
  </dependencies>
</project>
