# promtool test rules rules_test.yaml
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'belay_objects{controller="c", state="Waiting", reason="R"}', values: 9x60}
      - {series: 'belay_objects{controller="c", state="Overdue", reason="R"}', values: 0x9 2x50}
      - {series: 'belay_objects{controller="c", state="Stalled", reason="R"}', values: 0x9 1x50}
      - {series: 'belay_steps_abandoned_total{controller="c", step="S"}', values: 0x9 1x50}
      - {series: 'belay_budget_open{budget="b", endpoint="e"}', values: 0x9 1x50}
      - {series: 'belay_deletions_held{controller="c"}', values: 0x9 1x50}
      - {series: 'belay_ipam_duplicate_addresses{kind="k", pool="p"}', values: _x10 1x50}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="BelayOverdue"}', value: 1}
          - {labels: '{alertname="BelayStalled"}', value: 1}
          - {labels: '{alertname="BelayStepAbandoned"}', value: 1}
          - {labels: '{alertname="BelayBudgetOpen"}', value: 1}
          - {labels: '{alertname="BelayDeletionHeld"}', value: 1}
          - {labels: '{alertname="BelayDuplicateAddress"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'belay_budget_open{budget="b", endpoint="metrics", exported_endpoint="grid"}', values: 1x10}
    promql_expr_test:
      - expr: count by (endpoint) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - {labels: '{endpoint="grid"}', value: 1}
