/* The time of tests/support/mock_server.py, in place of the system's. */
#pragma once

/* Does nothing unless $MOCK_CLOCK holds the port on which a mock tells its time. */
void mock_clock_follow(void);
