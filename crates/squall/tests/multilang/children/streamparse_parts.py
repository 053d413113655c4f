"""Spouts and bolts for streamparse, which `streamparse_run` imports."""

import sys
from collections import Counter

import streamparse


class Words(streamparse.ReliableSpout):
    outputs = ("word",)

    def initialize(self, conf, context):
        self.waiting = list(enumerate(conf["words"]))

    def next_tuple(self):
        if self.waiting:
            number, word = self.waiting.pop()
            self.emit([word], tup_id=f"word {number}")
        elif not self.unacked_tuples:
            sys.exit(0)


class Count(streamparse.Bolt):
    outputs = ("word", "count")

    def initialize(self, conf, context):
        self.counts = Counter()

    def process(self, tup):
        self.counts[tup.values.word] += 1
        self.emit([tup.values.word, self.counts[tup.values.word]])


class Batches(streamparse.BatchingBolt):
    def process_batch(self, key, tups):
        self.emit([len(tups)])


class TicklessBatches(streamparse.TicklessBatchingBolt):
    secs_between_batches = 0.3

    def process_batch(self, key, tups):
        self.emit([len(tups)])
