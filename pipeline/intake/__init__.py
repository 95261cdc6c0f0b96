"""JSON records -> comments in columns, with a reason for each record that is not one."""
