<?xml version="1.0" encoding="UTF-8"?>
<!--
  Programs that know nothing of this project, for the agent's tests. Each has a class path of its own, with the version of
  Netty that its framework declares. it/build-programs builds them.
-->
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.nettyrdma</groupId>
    <artifactId>netty-rdma-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../..</relativePath>
  </parent>

  <artifactId>netty-rdma-programs</artifactId>
  <packaging>pom</packaging>

  <modules>
    <module>bookkeeper</module>
    <module>flight</module>
    <module>flink</module>
    <module>grpc</module>
    <module>lettuce</module>
    <module>netty-4.1</module>
    <module>netty-4.2.5</module>
    <module>spark</module>
    <module>spring</module>
  </modules>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.test.skip>true</maven.test.skip>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputFile>${project.build.directory}/classpath</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
