"""A local Spark on loopback, set up for tiny tables."""

import os
import shutil
import sys
from importlib.util import find_spec

import pytest

# Generated code runs faster, but on a few rows compiling it is most of a query's time.
_SMALL_TABLE_SETTINGS = {
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.codegen.wholeStage": False,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.artifact.isolation.enabled": False,
    "spark.shuffle.compress": False,
    "spark.broadcast.compress": False,
    "spark.locality.wait": 0,
}
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"


def build_settings(directory):
    if not find_spec("pyspark"):
        pytest.skip("pyspark is not installed")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Java is not installed")
    return {
        **_SMALL_TABLE_SETTINGS,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": f"{_JAVA_OPTIONS} -Dderby.system.home={directory}",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "ERROR",
        "spark.local.dir": str(directory / "scratch"),
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
    }


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    directory = tmp_path_factory.mktemp("spark")
    settings = build_settings(directory)
    with pytest.MonkeyPatch.context() as patch:
        from pyspark.sql import SparkSession

        patch.chdir(directory)  # The JVM resolves relative paths against this for its lifetime.
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
