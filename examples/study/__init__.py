"""The parts of qggmrf_study.py."""
