# Prometheus alert rules: name this file under `rule_files`. Scrape each instance's /metrics in a job
# named `tpsv`. The last two rules also need an API key with the scope `metrics`, in the job's
# `authorization`. The counts suit some thousands of logins a day: scale them to your traffic.
groups:
  - name: tpsv
    rules:
      - alert: TpsvDown
        expr: up{job="tpsv"} == 0 or absent(up{job="tpsv"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: An instance does not answer, or refuses the scraper's key. Read its log.

      - alert: TpsvFailing
        expr: |
          sum by (instance) (rate(tpsv_requests_total{status=~"5.."}[5m]))
            > 0.05 * sum by (instance) (rate(tpsv_requests_total{route!="read_metrics"}[5m]))
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 5 % of requests fail. The log names the cause, or else the instance is overloaded.

      - alert: TpsvSlow
        expr: |
          histogram_quantile(0.9, sum by (instance, le) (
            rate(tpsv_request_seconds_bucket{route=~"answer_challenge|recorder_answer"}[5m])
          )) > 2.5
        for: 10m
        labels: {severity: page}
        annotations:
          summary: One answer in ten takes over 2.5 s. Check the store, or add workers or instances.

      - alert: TpsvFewAccepted
        expr: |
          sum by (channel) (increase(tpsv_decisions_total{decision="accept", channel!="none"}[30m]))
            < 0.5 * (sum by (channel) (increase(tpsv_decisions_total[30m])) >= 30)
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Under half of a channel's answers pass. Its reasons tell bad sound from an attack.

      - alert: TpsvStreamsBroken
        expr: |
          sum(increase(tpsv_streams_total{outcome=~"stalled|lost_audio|wrong_encoding|bad_stream|bad_audio|bad_sample_rate|overloaded|store_unavailable|worker_failed|scoring_timeout"}[15m]))
            > 0.2 * (sum(increase(tpsv_streams_total[15m])) >= 10)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over a fifth of streams cannot be heard or judged. Check the carrier, the proxy and the log.

      - alert: TpsvManyLockouts
        expr: sum(increase(tpsv_lockouts_total[15m])) > 20
        labels: {severity: page}
        annotations:
          summary: Many names are being locked out. Look for one caller in the audit trail.

      - alert: TpsvReplaysOrClones
        expr: sum(increase(tpsv_reasons_total{reason=~"heard_before|likely_clone"}[15m])) > 20
        labels: {severity: page}
        annotations:
          summary: Many answers are replayed or synthetic. The audit trail says whose accounts.

      - alert: TpsvWatchedVoice
        expr: sum(increase(tpsv_flags_total{kind="watchlist"}[15m])) > 5
        labels: {severity: page}
        annotations:
          summary: Voices on the watchlist are calling. Search the audit trail for watchlist-match.
