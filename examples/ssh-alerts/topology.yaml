# One webhook alert for each address with five or more failed logins within a minute.
name: ssh-alerts

spouts:
  - id: log
    files: {path: auth.log}

bolts:
  # A client chooses its user name, which may itself read "x from 10.0.0.1 port 22 ssh2". So the
  # pattern is tied to both ends of the line, and the address is the one that sshd wrote last.
  - id: failures
    from: log
    regex:
      pattern: |
        (?x)
        ^(?<stamp> \w{3} \s+ \d+ \s [\d:.]+ | \d{4}-\S+ ) \s \S+ \s sshd (?:-session)? \[\d+\]: \s
        (?: message \s repeated \s (?<repeats>\d+) \s times: \s \[ \s? )?
        Failed \s (?: password | keyboard-interactive\S* ) \s for \s .*
        \s from \s (?<address>\S+) \s port \s \d+ \s ssh2 \s? \]? $
      unmatched: drop

  - id: timed
    from: failures
    compute:
      fields:
        time: stamp | timestamp('syslog')
        attempts: repeats | int(1)
      keep: [address, time, attempts]

  # A window starts every second, so a burst is found even if it straddles two clock minutes.
  - id: minutes
    from: timed
    aggregate:
      by: address
      time: time
      window: 1m
      slide: 1s
      fields:
        failures: sum(attempts)
        since: min(time)

  - id: bursts
    from: minutes
    filter: failures >= 5

  # A burst is in many of those windows. This leaves one record for each address.
  - id: offenders
    from: bursts
    aggregate:
      by: address
      fields:
        failures: max(failures)
        since: min(since)

  - id: alert
    from: offenders
    http:
      url: ${ENV-WEBHOOK_URL}
      body: |
        {
          "text": "{{ address }} failed to log in {{ failures }} times within a minute",
          "address": {{ address }},
          "failures": {{ failures }},
          "since": {{ since | format_time('%b %d %H:%M:%S') }}
        }
