"""Run a Spark Connect server on a free loopback port until standard input closes.

The argument is Spark's settings as JSON. The port is printed once the server listens.
"""

import json
import sys

from pyspark.sql import SparkSession

if __name__ == "__main__":
    settings = json.loads(sys.argv[1]) | {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": 0,
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    scala_object = getattr(
        session._jvm, "org.apache.spark.sql.connect.service.SparkConnectService$"
    )
    service = getattr(scala_object, "MODULE$")
    print(f"port={service.localPort()}", flush=True)
    sys.stdin.read()
    session.stop()
