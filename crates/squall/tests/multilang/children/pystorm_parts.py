"""Spouts and bolts for pystorm. The first argument names the class to run."""

import sys

import pystorm


class Sentences(pystorm.ReliableSpout):
    def initialize(self, conf, context):
        self.waiting = list(enumerate(conf["sentences"]))

    def next_tuple(self):
        if self.waiting:
            number, sentence = self.waiting.pop()
            self.emit([sentence], tup_id=number)
        elif not self.unacked_tuples:
            sys.exit(0)


class Split(pystorm.Bolt):
    def process(self, tup):
        for word in tup.values.sentence.split():
            self.emit([word])


class Fussy(pystorm.Bolt):
    def process(self, tup):
        print("looking at", tup.values[0])
        self.report_metric("seen", 1)
        tasks = self.emit([100 // tup.values[0]], need_task_ids=True)
        self.emit([tasks], stream="direct", direct_task=tasks[0] + 1)


class Batches(pystorm.BatchingBolt):
    ticks_between_batches = 5

    def process_batch(self, key, tups):
        self.emit([len(tups)])


class TicklessBatches(pystorm.TicklessBatchingBolt):
    secs_between_batches = 0.3

    def process_batch(self, key, tups):
        self.emit([len(tups)])


class Runs(pystorm.Bolt):
    def process(self, tup):
        exec(tup.values[0])


class RunsBatches(pystorm.BatchingBolt):
    def process_batch(self, key, tups):
        for tup in tups:
            exec(tup.values[0])


globals()[sys.argv[1]]().run()
