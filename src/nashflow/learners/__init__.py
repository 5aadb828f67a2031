"""Update rules, mirror maps and step schedules."""
