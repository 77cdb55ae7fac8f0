"""Airflow's DAGs.  Its own Python reads this file, with the sizes in the environment."""

import os
from contextlib import closing
from datetime import datetime

import psycopg2
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, chain

HOPS = int(os.environ["BENCH_HOPS"])
FAN_OUT = int(os.environ["BENCH_FAN_OUT"])


def shell(n: int, script: str = "true") -> BashOperator:
    return BashOperator(task_id=f"t{n}", bash_command=script, do_xcom_push=False)


def insert(n: int) -> None:
    """Less work than Airflow's SQL operator, which first asks the API server for its connection."""
    with closing(psycopg2.connect(os.environ["BENCH_SERVER"])) as connection, connection:
        connection.cursor().execute("INSERT INTO effects (n) VALUES (%s)", [n])


def sql(n: int) -> PythonOperator:
    return PythonOperator(task_id=f"t{n}", python_callable=insert, op_args=[n], do_xcom_push=False)


with DAG("shell_chain"):
    chain(*map(shell, range(HOPS)))

with DAG("shell_fan_out"):
    for n in range(FAN_OUT):
        shell(n)

with DAG("sql_chain"):
    chain(*map(sql, range(HOPS)))

with DAG("one_task"):
    sql(0)

with DAG("clock"):
    shell(0, 'echo $EPOCHREALTIME > "$AIRFLOW_HOME/clock"')

with DAG("month", schedule="@daily", start_date=datetime(2000, 1, 1), end_date=datetime(2020, 1, 1)):
    chain(*map(shell, range(3)))
