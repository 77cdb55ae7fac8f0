# The console's pages, which are built into dsched-console.  They come from pages/ in a source archive, and are
# otherwise built with Node.js, once for all variants.  PAGES=no leaves them out, and PAGES=yes fails rather than do so.

WEB = src/console/web
PAGES_DIR := $(or $(wildcard pages),build/pages)
PAGES_INDEX = $(PAGES_DIR)/index.html
PAGES_CPPFLAGS = -DDS_PAGES='"$(PAGES_DIR)"'

# The group of scripts/install-packages that the pages need, if any.
PAGES_PACKAGES = $(if $(wildcard pages)$(filter no,$(PAGES)),,node)

# Pages that are there already count, because sudo's PATH often lacks the Node.js that built them.
HAVE_NODE := $(shell command -v node >/dev/null && command -v npm)
WITH_PAGES := $(or $(PAGES),$(if $(HAVE_NODE)$(wildcard $(PAGES_INDEX)),yes,no))
ifeq ($(filter yes no,$(WITH_PAGES)),)
$(error PAGES must be yes or no, not "$(PAGES)")
endif

pages: $(PAGES_INDEX)

# npm works on a copy, which keeps node_modules out of the source tree.
WEB_COPY = build/web
WEB_SOURCES := $(sort $(shell cd $(WEB) && find . -name node_modules -prune -o -type f -print))
WEB_MANIFESTS = $(addprefix $(WEB)/,package.json package-lock.json .npmrc)
NO_PAGES = { echo "Could not build the console's pages, which takes Node.js 18 or later, npm and its registry." \
    'To go without them, give PAGES=no to make, make install or make demo.' >&2; exit 1; }

$(WEB_COPY)/node_modules/installed: $(WEB_MANIFESTS)
	@mkdir -p $(WEB_COPY)
	@cp $^ $(WEB_COPY)
	@cd $(WEB_COPY) && npm ci --prefer-offline --include=dev --engine-strict --loglevel=error || $(NO_PAGES)
	@touch $@

$(WEB_COPY)/copied: $(WEB_SOURCES:./%=$(WEB)/%) build/web-sources $(WEB_COPY)/node_modules/installed
	@find $(WEB_COPY) -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -r {} +
	@cd $(WEB) && cp --parents $(WEB_SOURCES) '$(CURDIR)/$(WEB_COPY)'
	@touch $@

# Only this file is a target, so it is the last to be touched.
build/pages/index.html: $(WEB_COPY)/copied
	@echo "Building the console's pages"
	@cd $(WEB_COPY) && npm run --silent build -- ../pages || $(NO_PAGES)
	@touch $@

lint-pages: $(WEB_COPY)/copied
	@cd $(WEB_COPY) && npm run --silent check

PAGES_OBJECT = $(BUILD)/src/console/http/pages.o
$(PAGES_OBJECT): $(BUILD)/with-pages
ifeq ($(WITH_PAGES),yes)
$(PAGES_OBJECT): $(PAGES_INDEX)
$(PAGES_OBJECT): private override CPPFLAGS += $(PAGES_CPPFLAGS)
else ifeq ($(PAGES),)
$(PAGES_OBJECT): | say-no-pages
endif

say-no-pages:
	@echo "Leaving the console's pages out, because Node.js or npm is not on PATH.  It will serve only the API."

# A file's removal, or another choice, counts as a change.
build/web-sources: export TEXT = $(WEB_SOURCES)
$(BUILD)/with-pages: export TEXT = $(WITH_PAGES) $(PAGES_DIR)
build/web-sources $(BUILD)/with-pages: always
	@$(RECORD_TEXT)

.PHONY: always pages lint-pages say-no-pages
