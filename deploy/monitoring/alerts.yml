# docs/alerts.md says what to do about each alert, and alerts.test.yml shows each one firing.
groups:
  - name: cardhall
    rules:
      # Keep this equal to max_file_store in your nats.conf.
      - record: cardhall:log_limit_bytes
        expr: vector(400 * 1024 ^ 3)

      # Keep this equal to the room that scoring's database has on its disk.
      - record: cardhall:database_limit_bytes
        expr: vector(1024 ^ 4)

      - alert: CardhallServiceDown
        expr: |
          label_replace(absent(up{job="cardhall", service="lobby"} == 1), "service", "lobby", "", "")
          or label_replace(absent(up{job="cardhall", service="table"} == 1), "service", "table", "", "")
          or label_replace(absent(up{job="cardhall", service="scoring"} == 1), "service", "scoring", "", "")
          or label_replace(absent(up{job="cardhall", service="gateway"} == 1), "service", "gateway", "", "")
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No {{ $labels.service }} server is running.

      - alert: CardhallServerRestarting
        expr: changes(process_start_time_seconds{job="cardhall"}[30m]) >= 3
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."

      - alert: CardhallServiceUnready
        expr: max by (service) (cardhall_ready) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No {{ $labels.service }} server is ready for calls.

      - alert: CardhallTablesStalling
        expr: sum(rate(cardhall_table_stalls_total[2m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Tables keep pausing to wait for the log.

      - alert: CardhallMovesSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(cardhall_table_act_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: page}
        annotations:
          summary: One move in a hundred takes over 250 ms.

      - alert: CardhallAppendsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(cardhall_table_append_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One append in a hundred takes over 100 ms.

      - alert: CardhallEventLoopLagging
        expr: |
          rate(cardhall_event_loop_lag_seconds_sum[2m])
          / rate(cardhall_event_loop_lag_seconds_count[2m]) > 0.03
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has more work than its event loop can carry."

      - alert: CardhallTurnsTimingOut
        expr: |
          sum(rate(cardhall_table_timeouts_total[2m])) > 0.5
          and sum(rate(cardhall_table_timeouts_total[2m])) > 0.2 * sum(rate(cardhall_table_actions_total[2m]))
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Many turns are timing out, so players may be unable to reach the hall.

      - alert: CardhallTablesKeepMoving
        expr: sum(increase(cardhall_table_adoptions_total[30m])) > 5 * sum(avg_over_time(cardhall_table_tables[30m])) + 100
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Tables have changed servers over five times each in half an hour.

      - alert: CardhallGatewayRefusingSockets
        expr: rate(cardhall_gateway_sockets_refused_total[5m]) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} is turning sockets away."

      - alert: CardhallPoolWaitsLong
        expr: histogram_quantile(0.9, sum by (le) (rate(cardhall_lobby_pool_wait_seconds_bucket[10m]))) > 120
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: One player in ten waits over two minutes for a seat.

      - alert: CardhallScoringBehind
        expr: max by (stream) (cardhall_scoring_lag_seconds) > 60
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Results and payouts from stream {{ $labels.stream }} are over a minute late.

      - alert: CardhallStreamUnscored
        expr: |
          max by (stream) (last_over_time(cardhall_scoring_lag_seconds[1d]))
          unless max by (stream) (cardhall_scoring_lag_seconds)
          or absent(cardhall_scoring_lag_seconds)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A stream of the log has no scoring replica reading it.

      - alert: CardhallSettlementFrozen
        expr: max(cardhall_scoring_frozen_settlements) > 0
        labels: {severity: ticket}
        annotations:
          summary: A table's stakes are held until an operator resolves it.

      - alert: CardhallLogReplaced
        expr: max(cardhall_log_replaced) > 0
        labels: {severity: page}
        annotations:
          summary: NATS has lost all or part of the log, and nothing is paid until an operator decides.

      - alert: CardhallLogFilling
        expr: sum(max by (stream) (cardhall_log_bytes)) / sum(cardhall:log_limit_bytes) > 0.75
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The log is over 75% full. At 90% new tables are refused.

      # A replica reports 0 until it has measured, which would look like a fall or a rise.
      - alert: CardhallArchiveFilling
        expr: |
          predict_linear(max(cardhall_scoring_database_bytes > 0)[1d:5m], 14 * 86400)
          / sum(cardhall:database_limit_bytes) > 0.9
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: At this rate, scoring's database will be over 90% full within two weeks.

      - alert: CardhallClockSkewed
        expr: cardhall_trouble{kind="clock_skew"} == 1
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "The {{ $labels.service }} server {{ $labels.instance }} sees a wrong wall clock."

      - alert: CardhallDatabaseFailing
        expr: cardhall_trouble{kind="database_failing"} == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The database of {{ $labels.service }} server {{ $labels.instance }} cannot store anything."

      - alert: CardhallHallFull
        expr: cardhall_trouble{kind="hall_full"} == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.service }} server {{ $labels.instance }} is refusing new tables."

      - alert: CardhallScoringFailing
        expr: cardhall_trouble{kind="scoring_failing"} == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.service }} server {{ $labels.instance }} cannot score a stream."

      - alert: CardhallGameFailing
        expr: cardhall_trouble{kind="slow_game"} == 1
        labels: {severity: ticket}
        annotations:
          summary: "A game's code hung or raised at {{ $labels.service }} server {{ $labels.instance }}."

      - alert: CardhallStakesStuck
        expr: cardhall_trouble{kind="stakes_stuck"} == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Stakes wait for tables that have not opened, says {{ $labels.service }} server {{ $labels.instance }}."

      - alert: CardhallPoolsRefused
        expr: cardhall_trouble{kind="pools_refused"} == 1
        labels: {severity: ticket}
        annotations:
          summary: "The pools file is refused by {{ $labels.service }} server {{ $labels.instance }}."

      - alert: CardhallTableRefused
        expr: cardhall_trouble{kind="table_refused"} == 1
        labels: {severity: ticket}
        annotations:
          summary: "Table servers refused a table of {{ $labels.service }} server {{ $labels.instance }}."

      - alert: CardhallTablesStuck
        expr: cardhall_trouble{kind="tables_stuck"} == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Tables cannot play at {{ $labels.service }} server {{ $labels.instance }}."

      - alert: CardhallTrimHeldBack
        expr: cardhall_trouble{kind="trim_held_back"} == 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "One table keeps the log from being trimmed, says {{ $labels.service }} server {{ $labels.instance }}."
