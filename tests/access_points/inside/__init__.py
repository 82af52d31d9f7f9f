"""What runs inside the guest. It has only the standard library, and imports nothing of bandshare.

A trial acts and notes what it sees. The tests, on the host, judge the notes and the programs' logs.
"""
