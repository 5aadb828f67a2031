from ._flows import read_flows as read_flows
from ._omx import write_omx as write_omx
from ._write import link_table as link_table
from ._write import write_csv as write_csv
from ._write import write_geojson as write_geojson
from ._write import write_results as write_results
from ._write import write_summary as write_summary
from ._write import write_tntp_flows as write_tntp_flows
