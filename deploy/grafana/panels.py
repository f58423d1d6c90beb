"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models.common import (
    BigValueGraphMode,
    DataSourceRef,
    TooltipDisplayMode,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    Threshold,
    ThresholdsMode,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

Panel = stat.Panel | timeseries.Panel

TAG = "crowdtally"
_SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")
_GRID_WIDTH = 24


def number(title: str, description: str, query: str, *, unit: str = "short", red_from: float | None = None) -> Panel:
    steps = [Threshold(color="text" if red_from is None else "green")]
    steps += [] if red_from is None else [Threshold(value=red_from, color="red")]
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .unit(unit)
        .height(4)
        .graph_mode(BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
    )


def chart(title: str, description: str, queries: Mapping[str, str], *, unit: str = "short") -> Panel:
    """`queries` maps each legend to its query."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .unit(unit)
        .height(8)
        .min(0)
        .fill_opacity(10)
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI))
    )
    for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend).range())
    return panel


def board(
    uid: str, title: str, lines: Sequence[Sequence[Panel]], *, projects_with: str | None = None
) -> dashboard.Dashboard:
    """Each line's panels share its width. `projects_with` adds a choice among the projects that have that metric."""
    built = (
        dashboard.Dashboard(f"crowdtally: {title}")
        .uid(f"crowdtally-{uid}")
        .tags([TAG])
        .readonly()
        .refresh("15s")
        .time("now-1h", "now")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .link(dashboard.DashboardLink("Dashboards").type(DashboardLinkType.DASHBOARDS).tags([TAG]).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus"))
    )
    if projects_with:
        built.with_variable(
            dashboard.QueryVariable("project")
            .label("Project")
            .datasource(_SOURCE)
            .query(f"label_values({projects_with}, project)")
            .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
            .sort(VariableSort.ALPHABETICAL_ASC)
            .multi(True)
            .include_all(True)
            .all_value(".*")
            .current(VariableOption(text="All", value="$__all"))
        )
    placed = [panel.span(_GRID_WIDTH // len(line)) for line in lines for panel in line]
    for place, panel in enumerate(placed, 1):
        built.with_panel(panel.id(place).datasource(_SOURCE))
    return built
