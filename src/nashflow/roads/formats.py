"""Writing results as files, and reading anyone's flows."""

from nashflow.roads._link_flows import link_table
from nashflow.roads.io._flows import read_flows
from nashflow.roads.io._omx import write_omx
from nashflow.roads.io._write import (
    write_csv,
    write_geojson,
    write_geopackage,
    write_results,
    write_summary,
    write_tntp_flows,
)

__all__ = [
    "link_table",
    "read_flows",
    "write_csv",
    "write_geojson",
    "write_geopackage",
    "write_omx",
    "write_results",
    "write_summary",
    "write_tntp_flows",
]
