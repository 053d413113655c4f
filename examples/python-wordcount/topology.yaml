# A word count whose spout and bolts are written with pystorm. From the repository's root:
#
#   python3 -m venv /tmp/venv && . /tmp/venv/bin/activate && pip install pystorm==3.1.4
#   cargo run -- run examples/python-wordcount/topology.yaml
#
# The commands run in resources/. To count another file, add: --set input="$PWD/README.md"
name: python-wordcount

config:
  wordcount.input: ${input:-sentences.txt}
  pystorm.log.level: warning

spouts:
  - id: sentences
    command: [python3, sentences.py]
    fields: [sentence]
    retries: 3

bolts:
  - id: split
    command: [python3, split.py]
    fields: [word]
    parallelism: 2
    from: sentences

  - id: count
    command: [python3, count.py]
    fields: [word, count]
    parallelism: 2
    from: split
    grouping: {fields: [word]}

  - id: print
    stdout:
    from: count
