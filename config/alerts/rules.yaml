# Prometheus rules for any operator that is built on Belay, and one for the ipam controller.
groups:
  - name: belay
    rules:
      - alert: BelayOverdue
        expr: sum by (controller, reason) (belay_objects{state="Overdue"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of {{ $labels.controller }} past their deadline: {{ $labels.reason }}. Run kubectl belay stuck -A."
      - alert: BelayStalled
        expr: sum by (controller, reason) (belay_objects{state="Stalled"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of {{ $labels.controller }} stalled: {{ $labels.reason }}. Run kubectl belay stuck -A."
      - alert: BelayStepAbandoned
        expr: sum by (controller, step) (increase(belay_steps_abandoned_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.controller }} gave up {{ $labels.step }}, so something may be left behind. Its log has the error."
      - alert: BelayBudgetOpen
        # A ServiceMonitor or PodMonitor without honorLabels renames our "endpoint" to "exported_endpoint".
        expr: max by (budget, endpoint) (label_replace(belay_budget_open, "endpoint", "$1", "exported_endpoint", "(.+)")) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.endpoint }} is throttling {{ $labels.budget }}, or is down."
      - alert: BelayDeletionHeld
        expr: sum by (controller) (belay_deletions_held) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.controller }} holds the deletion of {{ $value }}. Run kubectl belay stuck -A."
  - name: belay-ipam
    rules:
      - alert: BelayDuplicateAddress
        expr: max by (kind, pool) (belay_ipam_duplicate_addresses) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} of the addresses of {{ $labels.kind }} {{ $labels.pool }} are held twice. Its events name them."
