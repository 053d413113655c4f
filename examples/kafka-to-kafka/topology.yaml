# Reads orders as JSON, and writes the large ones, with their totals, to another topic.
name: large-orders

spouts:
  - id: orders
    kafka:
      brokers: ${brokers:-localhost:9092}
      topics: orders
      fields: [customer, item, cents, quantity]
      until_end: ${until_end:-false}
    parallelism: 2

bolts:
  - id: total
    compute:
      fields: {total: cents * quantity}
    from: orders

  - id: large
    filter: total >= 10000
    from: total

  - id: publish
    kafka:
      brokers: ${brokers:-localhost:9092}
      topic: large-orders
      key: customer
      fields: [customer, item, total]
    from: large

  # Records that are not JSON objects, each with its topic, partition and offset.
  - id: set-aside
    kafka:
      brokers: ${brokers:-localhost:9092}
      topic: bad-orders
    from: {component: orders, stream: dead_letter}
