# "make fuzz" runs each test/fuzz/fuzz_NAME.c under libFuzzer, with AddressSanitizer and UBSan.  It starts from the lines
# of fuzz_NAME.seeds, which may hold printf's escapes, and mutates with fuzz_NAME.dict; a target needs neither.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 5

FUZZ_CFLAGS = $(DS_CFLAGS) $(WERROR) -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_PROGRAMS = $(patsubst %.c,build/fuzz/%,$(or $(filter %.c,$(TESTS)),$(wildcard test/fuzz/fuzz_*.c)))
FUZZ_COMMON_OBJS = $(patsubst %.c,build/fuzz/%.o,$(COMMON_SOURCES) $(filter-out $(UNIT_TESTS),$(UNIT_SOURCES)))
FUZZ_CONSOLE_OBJS = $(patsubst %,build/fuzz/src/console/%.o,api/body api/iso_time api/path api/text auth/credentials \
    common/reply common/support)

fuzz:
	@scripts/install-packages fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) $(FUZZ_PROGRAMS:=.run)

build/fuzz/%.o: %.c Makefile mk/fuzz.mk
	@mkdir -p $(@D)
	$(FUZZ_CC) $(DS_CPPFLAGS) -isystem $(includedir) $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

$(FUZZ_PROGRAMS): %: %.o $(FUZZ_COMMON_OBJS)
	$(FUZZ_CC) $(FUZZ_CFLAGS) $^ -lcmocka -lm $(FUZZ_LIBS) -o $@

build/fuzz/test/fuzz/fuzz_console_request: $(FUZZ_CONSOLE_OBJS)
build/fuzz/test/fuzz/fuzz_console_request: FUZZ_LIBS = -ljansson -lcrypto

# The corpus stays, so each run goes on from the last.
$(FUZZ_PROGRAMS:=.run): build/fuzz/%.run: build/fuzz/%
	@mkdir -p $<.corpus
	@cat /dev/null $(wildcard $*.seeds) | while IFS= read -r line; do \
	    n=$$((n + 1)); env printf %b "$$line" > $<.corpus/seed-$$n; \
	done
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=5 -artifact_prefix=$<. $(addprefix -dict=,$(wildcard $*.dict)) \
	    $<.corpus 2> $<.log || { tail -n 60 $<.log; exit 1; }
	@echo "$*: $$(tail -n 1 $<.log)"

-include $(FUZZ_COMMON_OBJS:.o=.d) $(FUZZ_CONSOLE_OBJS:.o=.d) $(FUZZ_PROGRAMS:=.d)

.PHONY: fuzz $(FUZZ_PROGRAMS:=.run)
