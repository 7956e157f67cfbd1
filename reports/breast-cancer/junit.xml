<?xml version='1.0' encoding='utf-8'?>
<testsuites name="verishape" tests="6" failures="0" errors="0" time="0.949">
  <testsuite name="verishape" tests="6" failures="0" errors="0" time="0.949" skipped="0" timestamp="2026-12-25T20:47:39">
    <properties>
      <property name="model.sha256" value="d57ddca7ae5b70b88777ecbe53a94587aaa354076d8d05756eedfd1614e26287" />
      <property name="spec.sha256" value="80b144f1f038fe44ca3139b5125ecd9658660b5793da95148e157b5f40c01e95" />
      <property name="data.sha256" value="3b95b788fcc30f9ce8dea0fc3de56467e67e04fd5995d5e256e8b7e9f1eb09fa" />
    </properties>
    <testcase classname="specs/breast_cancer.toml" name="advanced" time="0.014" />
    <testcase classname="specs/breast_cancer.toml" name="large" time="0.096" />
    <testcase classname="specs/breast_cancer.toml" name="small" time="0.030" />
    <testcase classname="specs/breast_cancer.toml" name="indentation" time="0.016" />
    <testcase classname="specs/breast_cancer.toml" name="measurement" time="0.792" />
    <testcase classname="specs/breast_cancer.toml" name="sensitivity" time="0.000" />
  </testsuite>
</testsuites>
