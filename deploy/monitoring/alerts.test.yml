# `promtool test rules alerts.test.yml`. Samples are a minute apart. In each test the alert is
# quiet while the hall is well, or only briefly unwell, and then fires.
rule_files: [alerts.yml]

tests:
  - name: one replica of a service is enough, and none is not
    input_series:
      - {series: 'up{job="cardhall", service="lobby", instance="a"}', values: 1x20}
      - {series: 'up{job="cardhall", service="scoring", instance="b"}', values: 1x20}
      - {series: 'up{job="cardhall", service="gateway", instance="c"}', values: 1x9 stale}
      - {series: 'up{job="cardhall", service="table", instance="d"}', values: 0x20}
      - {series: 'up{job="cardhall", service="table", instance="e"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: CardhallServiceDown, eval_time: 11m}
      - alertname: CardhallServiceDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page, service: table}
            exp_annotations: {summary: No table server is running.}
          - exp_labels: {severity: page, service: gateway}
            exp_annotations: {summary: No gateway server is running.}

  - name: the third restart
    input_series:
      - series: 'process_start_time_seconds{job="cardhall", instance="a"}'
        values: 1x4 2x4 3x4 4x4
    alert_rule_test:
      - {alertname: CardhallServerRestarting, eval_time: 14m}
      - alertname: CardhallServerRestarting
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket, job: cardhall, instance: a}
            exp_annotations: {summary: a keeps restarting.}

  - name: the database goes away
    input_series:
      - {series: 'cardhall_ready{service="lobby", instance="a"}', values: 0x20}
      - {series: 'cardhall_ready{service="lobby", instance="b"}', values: 1x9 0x10}
      - {series: 'cardhall_ready{service="table", instance="c"}', values: 1x20}
    alert_rule_test:
      - {alertname: CardhallServiceUnready, eval_time: 10m}
      - alertname: CardhallServiceUnready
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, service: lobby}
            exp_annotations: {summary: No lobby server is ready for calls.}

  - name: one election stalls every table once, and a sick log goes on stalling them
    input_series:
      - {series: cardhall_table_stalls_total, values: 0x2 5000x10 5000+60x10}
    alert_rule_test:
      - {alertname: CardhallTablesStalling, eval_time: 8m}
      - alertname: CardhallTablesStalling
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Tables keep pausing to wait for the log.}

  - name: a tenth of moves and appends turn slow
    input_series:
      - {series: 'cardhall_table_act_seconds_bucket{le="0.25"}', values: 0+100x20 2090+90x20}
      - {series: 'cardhall_table_act_seconds_bucket{le="0.5"}', values: 0+100x41}
      - {series: 'cardhall_table_act_seconds_bucket{le="+Inf"}', values: 0+100x41}
      - {series: 'cardhall_table_append_seconds_bucket{le="0.1"}', values: 0+100x20 2090+90x20}
      - {series: 'cardhall_table_append_seconds_bucket{le="0.25"}', values: 0+100x41}
      - {series: 'cardhall_table_append_seconds_bucket{le="+Inf"}', values: 0+100x41}
    alert_rule_test:
      - {alertname: CardhallMovesSlow, eval_time: 25m}
      - {alertname: CardhallAppendsSlow, eval_time: 25m}
      - alertname: CardhallMovesSlow
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: One move in a hundred takes over 250 ms.}
      - alertname: CardhallAppendsSlow
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: One append in a hundred takes over 100 ms.}

  - name: a loop's mean lag goes from 2 ms to 50 ms
    input_series:
      - {series: 'cardhall_event_loop_lag_seconds_sum{instance="a"}', values: 0+1x10 35+25x10}
      - {series: 'cardhall_event_loop_lag_seconds_count{instance="a"}', values: 0+500x21}
    alert_rule_test:
      - {alertname: CardhallEventLoopLagging, eval_time: 10m}
      - alertname: CardhallEventLoopLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: a has more work than its event loop can carry.}

  - name: timeouts go on as ever, and moves stop
    input_series:
      - {series: cardhall_table_timeouts_total, values: 0+60x20}
      - {series: cardhall_table_actions_total, values: 0+6000x10 60000x9}
    alert_rule_test:
      - {alertname: CardhallTurnsTimingOut, eval_time: 10m}
      - alertname: CardhallTurnsTimingOut
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Many turns are timing out, so players may be unable to reach the hall.

  - name: one idle player in an empty hall is no outage
    input_series:
      - {series: cardhall_table_timeouts_total, values: 0+2x20}
      - {series: cardhall_table_actions_total, values: 0x20}
    alert_rule_test:
      - {alertname: CardhallTurnsTimingOut, eval_time: 20m}

  - name: a rollout moves each table three times, and flapping leases go on moving them
    input_series:
      - {series: cardhall_table_tables, values: 1000x90}
      - {series: cardhall_table_adoptions_total, values: 0x30 3000x30 3000+500x30}
    alert_rule_test:
      - {alertname: CardhallTablesKeepMoving, eval_time: 45m}
      - alertname: CardhallTablesKeepMoving
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Tables have changed servers over five times each in half an hour.

  - name: a gateway refuses the odd socket, and then many
    input_series:
      - series: 'cardhall_gateway_sockets_refused_total{instance="a"}'
        values: 0+5x20 100+600x20
    alert_rule_test:
      - {alertname: CardhallGatewayRefusingSockets, eval_time: 20m}
      - alertname: CardhallGatewayRefusingSockets
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: a is turning sockets away.}

  - name: half of the waits grow long
    input_series:
      - {series: 'cardhall_lobby_pool_wait_seconds_bucket{le="120.0"}', values: 0+10x20 205+5x30}
      - {series: 'cardhall_lobby_pool_wait_seconds_bucket{le="300.0"}', values: 0+10x51}
      - {series: 'cardhall_lobby_pool_wait_seconds_bucket{le="+Inf"}', values: 0+10x51}
    alert_rule_test:
      - {alertname: CardhallPoolWaitsLong, eval_time: 30m}
      - alertname: CardhallPoolWaitsLong
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: One player in ten waits over two minutes for a seat.}

  - name: one stream falls behind
    input_series:
      - {series: 'cardhall_scoring_lag_seconds{stream="0"}', values: 0x20}
      - {series: 'cardhall_scoring_lag_seconds{stream="1"}', values: 0x9 90+60x10}
    alert_rule_test:
      - {alertname: CardhallScoringBehind, eval_time: 14m}
      - alertname: CardhallScoringBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: page, stream: "1"}
            exp_annotations: {summary: Results and payouts from stream 1 are over a minute late.}

  - name: one stream changes replicas, and another loses its replica
    input_series:
      - {series: 'cardhall_scoring_lag_seconds{stream="0", instance="a"}', values: 0x2 stale}
      - {series: 'cardhall_scoring_lag_seconds{stream="0", instance="b"}', values: _x4 0x20}
      - {series: 'cardhall_scoring_lag_seconds{stream="1", instance="b"}', values: 0x11 stale}
    alert_rule_test:
      - {alertname: CardhallStreamUnscored, eval_time: 11m}
      - alertname: CardhallStreamUnscored
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: page, stream: "1"}
            exp_annotations: {summary: A stream of the log has no scoring replica reading it.}

  - name: no stream has ever been read
    alert_rule_test:
      - alertname: CardhallStreamUnscored
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: A stream of the log has no scoring replica reading it.}

  - name: two replicas report one frozen table
    input_series:
      - {series: 'cardhall_scoring_frozen_settlements{instance="a"}', values: 0x4 1x4}
      - {series: 'cardhall_scoring_frozen_settlements{instance="b"}', values: 0x4 1x4}
    alert_rule_test:
      - {alertname: CardhallSettlementFrozen, eval_time: 4m}
      - alertname: CardhallSettlementFrozen
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: A table's stakes are held until an operator resolves it.}

  - name: NATS comes back empty
    input_series:
      - {series: 'cardhall_log_replaced{stream="0"}', values: _x5 1x4}
    alert_rule_test:
      - {alertname: CardhallLogReplaced, eval_time: 4m}
      - alertname: CardhallLogReplaced
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: NATS has lost all or part of the log, and nothing is paid until an operator decides.

  - name: the log goes from 65% to 79% of its limit
    input_series:
      - {series: 'cardhall_log_bytes{stream="0"}', values: 140e9x20}
      - {series: 'cardhall_log_bytes{stream="1"}', values: 140e9x9 200e9x10}
    alert_rule_test:
      - {alertname: CardhallLogFilling, eval_time: 9m}
      - alertname: CardhallLogFilling
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: The log is over 75% full. At 90% new tables are refused.}

  - name: a database that is pruned stays level, while a replica starts
    input_series:
      - {series: 'cardhall_scoring_database_bytes{instance="a"}', values: 0x20 900e9x200}
      - {series: 'cardhall_scoring_database_bytes{instance="b"}', values: _x100 0x10 900e9x100}
    alert_rule_test:
      - {alertname: CardhallArchiveFilling, eval_time: 3h}

  - name: a database grows by 29 GB a day, and then by 290
    input_series:
      - {series: 'cardhall_scoring_database_bytes{instance="a"}', values: 100e9+2e7x180 1036e8+2e8x300}
    alert_rule_test:
      - {alertname: CardhallArchiveFilling, eval_time: 3h}
      - alertname: CardhallArchiveFilling
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: At this rate, scoring's database will be over 90% full within two weeks.

  - name: a server reports clock_skew
    input_series:
      - {series: 'cardhall_trouble{service="lobby", instance="a", kind="clock_skew"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallClockSkewed, eval_time: 5m}
      - alertname: CardhallClockSkewed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: ticket, service: lobby, instance: a, kind: clock_skew}
            exp_annotations:
              summary: "The lobby server a sees a wrong wall clock."

  - name: a server reports database_failing
    input_series:
      - {series: 'cardhall_trouble{service="scoring", instance="a", kind="database_failing"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallDatabaseFailing, eval_time: 5m}
      - alertname: CardhallDatabaseFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page, service: scoring, instance: a, kind: database_failing}
            exp_annotations:
              summary: "The database of scoring server a cannot store anything."

  - name: a server reports hall_full
    input_series:
      - {series: 'cardhall_trouble{service="table", instance="a", kind="hall_full"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallHallFull, eval_time: 9m}
      - alertname: CardhallHallFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: page, service: table, instance: a, kind: hall_full}
            exp_annotations:
              summary: "The table server a is refusing new tables."

  - name: a server reports scoring_failing
    input_series:
      - {series: 'cardhall_trouble{service="scoring", instance="a", kind="scoring_failing"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallScoringFailing, eval_time: 5m}
      - alertname: CardhallScoringFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page, service: scoring, instance: a, kind: scoring_failing}
            exp_annotations:
              summary: "The scoring server a cannot score a stream."

  - name: a server reports slow_game
    input_series:
      - {series: 'cardhall_trouble{service="table", instance="a", kind="slow_game"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallGameFailing, eval_time: 4m}
      - alertname: CardhallGameFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, service: table, instance: a, kind: slow_game}
            exp_annotations:
              summary: "A game's code hung or raised at table server a."

  - name: a server reports stakes_stuck
    input_series:
      - {series: 'cardhall_trouble{service="scoring", instance="a", kind="stakes_stuck"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallStakesStuck, eval_time: 9m}
      - alertname: CardhallStakesStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: ticket, service: scoring, instance: a, kind: stakes_stuck}
            exp_annotations:
              summary: "Stakes wait for tables that have not opened, says scoring server a."

  - name: a server reports pools_refused
    input_series:
      - {series: 'cardhall_trouble{service="lobby", instance="a", kind="pools_refused"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallPoolsRefused, eval_time: 4m}
      - alertname: CardhallPoolsRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, service: lobby, instance: a, kind: pools_refused}
            exp_annotations:
              summary: "The pools file is refused by lobby server a."

  - name: a server reports table_refused
    input_series:
      - {series: 'cardhall_trouble{service="lobby", instance="a", kind="table_refused"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallTableRefused, eval_time: 4m}
      - alertname: CardhallTableRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, service: lobby, instance: a, kind: table_refused}
            exp_annotations:
              summary: "Table servers refused a table of lobby server a."

  - name: a server reports tables_stuck
    input_series:
      - {series: 'cardhall_trouble{service="table", instance="a", kind="tables_stuck"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallTablesStuck, eval_time: 5m}
      - alertname: CardhallTablesStuck
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page, service: table, instance: a, kind: tables_stuck}
            exp_annotations:
              summary: "Tables cannot play at table server a."

  - name: a server reports trim_held_back
    input_series:
      - {series: 'cardhall_trouble{service="scoring", instance="a", kind="trim_held_back"}', values: 0x4 1x9}
    alert_rule_test:
      - {alertname: CardhallTrimHeldBack, eval_time: 9m}
      - alertname: CardhallTrimHeldBack
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: ticket, service: scoring, instance: a, kind: trim_held_back}
            exp_annotations:
              summary: "One table keeps the log from being trimmed, says scoring server a."
