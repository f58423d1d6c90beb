from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtally.service.log.layout import Layout


@settings(derandomize=True)
@given(st.text(max_size=64), st.integers(1, 100))
def test_a_home_is_where_the_java_partitioner_puts_the_key(project, count):
    partitions = list(range(count))
    assert Layout.new(count).home(project) == DefaultPartitioner()(project.encode(), partitions, partitions)
