"""Patients, visits, findings, reviews and the audit trail, in SQLite."""
