"""What backs a finding: quotes that code finds in real results, and checks that hive runs."""
