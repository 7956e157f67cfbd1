<?xml version='1.0' encoding='utf-8'?>
<testsuites name="verishape" tests="7" failures="0" errors="0" time="0.015">
  <testsuite name="verishape" tests="7" failures="0" errors="0" time="0.015" skipped="3" timestamp="2026-12-26T19:52:46">
    <properties>
      <property name="model.sha256" value="3bbcc7f03e3c2c755b4e6855d838ee9f865513ba9238a137ee9e254f991fa900" />
      <property name="spec.sha256" value="fad95e7d5b488dab5c66f0abd9910daf5c36fac28cfadc176deb03c7fbe7b115" />
      <property name="data.sha256" value="265dec1799a8623edcf7f5c778e3e18a4b14978fee791023d6fc38f1b5fa6d84" />
    </properties>
    <testcase classname="s.toml" name="heavy" time="0.002" />
    <testcase classname="s.toml" name="early" time="0.003">
      <skipped type="refuted" message="early is refuted, waived until 2026-12-26: For every input where load &gt;= 5, the model predicts 'stop'.">early is refuted, waived until 2026-12-26: For every input where load &gt;= 5, the model predicts 'stop'.
Counterexample: load = 5.5, crew = "day" -&gt; "go" (score -1)
because intercept (-1)
It fails wherever 5 &lt;= load &lt;= 6.
The nearest data row is 12 (distance 0.17), which is labelled "go" and gets "go".
Waiver: Until the refit.</skipped>
    </testcase>
    <testcase classname="s.toml" name="bounded" time="0.001" />
    <testcase classname="s.toml" name="steady" time="0.008">
      <skipped type="refuted" message="steady is refuted, advisory only: For every data row, moving load by up to 0.5 never changes the decision.">steady is refuted, advisory only: For every data row, moving load by up to 0.5 never changes the decision.
18 of 20 rows are certified (90%); 2 refuted.
Counterexample: load = 6, crew = "day" -&gt; "go" (score -1)
but with load = 6.3 -&gt; "stop" (score 1)
because enters shape 1: load &gt; 6 (+2)</skipped>
    </testcase>
    <testcase classname="s.toml" name="recall" time="0.000" />
    <testcase classname="s.toml" name="parity" time="0.000" />
    <testcase classname="s.toml" name="later" time="0.000">
      <skipped type="not checked" message="Left out of this run.">Left out of this run.</skipped>
    </testcase>
  </testsuite>
</testsuites>
