<?xml version='1.0' encoding='utf-8'?>
<testsuites name="verishape" tests="6" failures="0" errors="0" time="0.849">
  <testsuite name="verishape" tests="6" failures="0" errors="0" time="0.849" skipped="0" timestamp="2026-12-31T12:22:43">
    <properties>
      <property name="model.sha256" value="23e910f7c3db302d1acd373b1ed54c4de4b029f44624d0731578c2042c4dd1f3" />
      <property name="spec.sha256" value="b2496f8d978704526d112aa5c538696f59fb37b01710e92b33c33e96ba4d6daf" />
      <property name="data.sha256" value="3b95b788fcc30f9ce8dea0fc3de56467e67e04fd5995d5e256e8b7e9f1eb09fa" />
    </properties>
    <testcase classname="specs/breast_cancer.toml" name="advanced" time="0.017" />
    <testcase classname="specs/breast_cancer.toml" name="large" time="0.067" />
    <testcase classname="specs/breast_cancer.toml" name="small" time="0.045" />
    <testcase classname="specs/breast_cancer.toml" name="indentation" time="0.010" />
    <testcase classname="specs/breast_cancer.toml" name="measurement" time="0.709" />
    <testcase classname="specs/breast_cancer.toml" name="sensitivity" time="0.001" />
  </testsuite>
</testsuites>
