# On Debian: apt install gcc make libmosquitto-dev libcjson-dev
CFLAGS = -O2 -Wall -Wextra
LDLIBS = -lmosquitto -lcjson

c_agent: main.c play.c rule.c agent.h
	$(CC) $(CFLAGS) -o $@ main.c play.c rule.c $(LDLIBS)
