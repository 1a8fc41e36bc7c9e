"""The timeline: host threads and queues against time, at a cost that follows the pixels."""
