<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- The libraries that DebeziumToStdout.java runs with. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>binlog-tools</groupId>
  <artifactId>peers</artifactId>
  <version>1</version>
  <properties>
    <debezium>3.7.1.Final</debezium>
  </properties>
  <dependencies>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-embedded</artifactId>
      <version>${debezium}</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-mysql</artifactId>
      <version>${debezium}</version>
    </dependency>
  </dependencies>
</project>
