<?xml version='1.0' encoding='utf-8'?>
<testsuites name="verishape" tests="6" failures="0" errors="0" time="0.243">
  <testsuite name="verishape" tests="6" failures="0" errors="0" time="0.243" skipped="0" timestamp="2026-12-26T08:37:50">
    <properties>
      <property name="model.sha256" value="1232aaae871f72de6d31d17e5e14e8f719406aacb1a6f3c748124f42b5f9e3a3" />
      <property name="spec.sha256" value="80b144f1f038fe44ca3139b5125ecd9658660b5793da95148e157b5f40c01e95" />
      <property name="data.sha256" value="3b95b788fcc30f9ce8dea0fc3de56467e67e04fd5995d5e256e8b7e9f1eb09fa" />
    </properties>
    <testcase classname="specs/breast_cancer.toml" name="advanced" time="0.003" />
    <testcase classname="specs/breast_cancer.toml" name="large" time="0.027" />
    <testcase classname="specs/breast_cancer.toml" name="small" time="0.010" />
    <testcase classname="specs/breast_cancer.toml" name="indentation" time="0.007" />
    <testcase classname="specs/breast_cancer.toml" name="measurement" time="0.196" />
    <testcase classname="specs/breast_cancer.toml" name="sensitivity" time="0.000" />
  </testsuite>
</testsuites>
