# A word count. Run it with: squall run topology.yaml
name: "PROJECT_NAME"

spouts:
  - id: lines
    files: ${input:-input.txt}  # to read another: --set input=PATH

bolts:
  - id: split
    command: [python3, split.py]
    fields: [word]
    from: lines

  - id: count
    command: [python3, count.py]
    fields: [word, count]
    parallelism: 2
    from: split
    grouping: {fields: [word]}  # each word always goes to the same process

  - id: print
    stdout:
    from: count
