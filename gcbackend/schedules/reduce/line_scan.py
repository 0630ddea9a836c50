"""Running sums along dense lines, into 32-bit elements. They may replace their own source."""

from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.reduce.lines import Lines, Team, bind_state, largest_team_group

# A round is up to a hundred loop iterations, of which some drivers allow 32,768.
_MOST_ROUNDS = 256


def plan_line_scan(
    builder: PlanBuilder, lines: Lines, dequantized: Expr | None, in_place: bool
) -> None:
    team = _choose_team(lines, builder)
    bundles = lines.bundles(team.size * team.cells * _MOST_ROUNDS, builder.limits)
    state = bind_state(builder, bundles)
    for segments in bundles:
        for segment in segments:
            source, dest = segment.bindings(builder.limits)
            bindings = [dest, *state] if in_place else [dest, source, *state]
            fused = fuse(builder, len(bindings), "uint bits", dequantized=dequantized)
            defines = {"SEGMENTED": bool(state), "IN_PLACE": in_place}
            shader = segment.shader("ops/scan.comp", team, fused, **defines)
            segment.launch(builder, shader, team, [*bindings, *fused.bindings])


def _choose_team(lines: Lines, builder: PlanBuilder) -> Team:
    tuning = builder.tuning.reduce
    if lines.columns <= tuning.most_interleaved:
        group_size = largest_team_group(tuning.group_size, builder.limits)
        return Team(min(lines.team_size(1), group_size), 1, group_size)
    # The ends of a scattered run waste part of an access, so it is twice as long.
    teams = tuning.neighbouring_teams * (1 + lines.scattered)
    group_size = largest_team_group(tuning.largest_scan_team * teams, builder.limits)
    size = min(lines.team_size(tuning.cells_across), group_size // teams)
    return Team(size, tuning.cells_across, group_size)
