tare_add_suites(trainer SUITES data model program)
