# promtool test rules alerts_test.yml
# A check with no exp_alerts expects silence.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: every replica is down
    interval: 1m
    input_series:
      - {series: 'up{job="symbolserver",instance="a"}', values: 1x4 0x30}
    alert_rule_test:
      - {alertname: SymbolserverDown, eval_time: 5m}
      - alertname: SymbolserverDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica answers.}

  - name: one replica of two is no outage
    interval: 1m
    input_series:
      - {series: 'up{job="symbolserver",instance="a"}', values: 0x30}
      - {series: 'up{job="symbolserver",instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: SymbolserverDown, eval_time: 20m}

  - name: a replica stays down
    interval: 1m
    input_series:
      - {series: 'up{job="symbolserver",instance="a"}', values: 0x30}
      - {series: 'up{job="symbolserver",instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: SymbolserverReplicaDown, eval_time: 5m}
      - alertname: SymbolserverReplicaDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: symbolserver, instance: a}
            exp_annotations: {summary: a does not answer.}

  - name: a replica restarts three times
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="symbolserver",instance="a"}', values: 1x4 2x4 3x4 4x4}
    alert_rule_test:
      - {alertname: SymbolserverRestarting, eval_time: 12m}
      - alertname: SymbolserverRestarting
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, job: symbolserver, instance: a}
            exp_annotations: {summary: a keeps restarting.}

  - name: failures show however many probes succeed
    interval: 1m
    input_series:
      - {series: 'symbolserver_http_requests_total{job="symbolserver",route="/v1/symbolicate",code="200"}', values: 0+90x30}
      - {series: 'symbolserver_http_requests_total{job="symbolserver",route="/v1/symbolicate",code="503"}', values: 0+10x30}
      - {series: 'symbolserver_http_requests_total{job="symbolserver",route="/readyz",code="200"}', values: 0+9000x30}
    alert_rule_test:
      - {alertname: SymbolserverRequestsFailing, eval_time: 5m}
      - alertname: SymbolserverRequestsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: symbolserver}
            exp_annotations: {summary: 10% of requests fail.}

  - name: draining and callers' mistakes are no failures
    interval: 1m
    input_series:
      - {series: 'symbolserver_http_requests_total{job="symbolserver",route="/v1/symbolicate",code="400"}', values: 0+90x30}
      - {series: 'symbolserver_http_requests_total{job="symbolserver",route="/readyz",code="503"}', values: 0+90x30}
    alert_rule_test:
      - {alertname: SymbolserverRequestsFailing, eval_time: 20m}

  - name: lookups are slow
    interval: 1m
    input_series:
      - {series: 'symbolserver_http_request_duration_seconds_bucket{job="symbolserver",route="/v1/symbolicate",le="1"}', values: 0+90x30}
      - {series: 'symbolserver_http_request_duration_seconds_bucket{job="symbolserver",route="/v1/symbolicate",le="5"}', values: 0+100x30}
      - {series: 'symbolserver_http_request_duration_seconds_bucket{job="symbolserver",route="/v1/symbolicate",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: SymbolserverSlow, eval_time: 10m}
      - alertname: SymbolserverSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: symbolserver}
            exp_annotations: {summary: One lookup in twenty takes over a second.}

  - name: uploads may be slow
    interval: 1m
    input_series:
      - {series: 'symbolserver_http_request_duration_seconds_bucket{job="symbolserver",route="/v1/modules",le="5"}', values: 0x30}
      - {series: 'symbolserver_http_request_duration_seconds_bucket{job="symbolserver",route="/v1/modules",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: SymbolserverSlow, eval_time: 25m}

  - name: frames are unavailable
    interval: 1m
    input_series:
      - {series: 'symbolserver_frames_total{job="symbolserver",status="resolved",system="false"}', values: 0+75x30}
      - {series: 'symbolserver_frames_total{job="symbolserver",status="unavailable",system="false"}', values: 0+25x30}
    alert_rule_test:
      - {alertname: SymbolserverFramesUnavailable, eval_time: 5m}
      - alertname: SymbolserverFramesUnavailable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: symbolserver}
            exp_annotations: {summary: 25% of frames cannot be looked up.}

  - name: a build was not uploaded
    interval: 1m
    input_series:
      - {series: 'symbolserver_frames_total{job="symbolserver",status="resolved",system="false"}', values: 0+80x60}
      - {series: 'symbolserver_frames_total{job="symbolserver",status="module_unresolved",system="false"}', values: 0+20x60}
    alert_rule_test:
      - {alertname: SymbolserverSymbolsMissing, eval_time: 20m}
      - alertname: SymbolserverSymbolsMissing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: symbolserver}
            exp_annotations: {summary: 20% of your own frames have no debug file.}

  - name: the system's frames and a few strays do not count
    interval: 1m
    input_series:
      - {series: 'symbolserver_frames_total{job="symbolserver",status="module_unresolved",system="false"}', values: 0+1x60}
      - {series: 'symbolserver_frames_total{job="symbolserver",status="module_unresolved",system="true"}', values: 0+900x60}
    alert_rule_test:
      - {alertname: SymbolserverSymbolsMissing, eval_time: 50m}

  - name: the store fails
    interval: 1m
    input_series:
      - {series: 'symbolserver_store_requests_total{job="symbolserver",result="ok"}', values: 0+50x30}
      - {series: 'symbolserver_store_requests_total{job="symbolserver",result="error"}', values: 0+50x30}
    alert_rule_test:
      - {alertname: SymbolserverStoreFailing, eval_time: 5m}
      - alertname: SymbolserverStoreFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: symbolserver}
            exp_annotations: {summary: 50% of calls to the store fail.}

  - name: an absent key is no failure
    interval: 1m
    input_series:
      - {series: 'symbolserver_store_requests_total{job="symbolserver",result="not_found"}', values: 0+50x30}
      - {series: 'symbolserver_store_requests_total{job="symbolserver",result="error"}', values: 0x30}
    alert_rule_test:
      - {alertname: SymbolserverStoreFailing, eval_time: 20m}

  - name: the cache thrashes
    interval: 1m
    input_series:
      - {series: 'symbolserver_cache_requests_total{job="symbolserver",tier="memory",result="hit"}', values: 0+100x60}
      - {series: 'symbolserver_cache_requests_total{job="symbolserver",tier="memory",result="miss"}', values: 0+100x60}
      - {series: 'symbolserver_cache_evictions_total{job="symbolserver",tier="memory"}', values: 0+100x60}
    alert_rule_test:
      - {alertname: SymbolserverCacheTooSmall, eval_time: 20m}
      - alertname: SymbolserverCacheTooSmall
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: symbolserver, tier: memory}
            exp_annotations: {summary: The memory cache evicts what it soon needs again.}

  - name: a cache that is still filling is big enough
    interval: 1m
    input_series:
      - {series: 'symbolserver_cache_requests_total{job="symbolserver",tier="memory",result="miss"}', values: 0+100x60}
      - {series: 'symbolserver_cache_evictions_total{job="symbolserver",tier="memory"}', values: 0x60}
    alert_rule_test:
      - {alertname: SymbolserverCacheTooSmall, eval_time: 50m}

  - name: builds fail
    interval: 1m
    input_series:
      - {series: 'symbolserver_index_builds_total{job="symbolserver",result="ok"}', values: 0+9x40}
      - {series: 'symbolserver_index_builds_total{job="symbolserver",result="error"}', values: 0x30 1+1x9}
    alert_rule_test:
      - {alertname: SymbolserverIndexBuildsFailing, eval_time: 31m}
      - alertname: SymbolserverIndexBuildsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: symbolserver, result: error}
            exp_annotations: {summary: Index builds end in the result error.}
