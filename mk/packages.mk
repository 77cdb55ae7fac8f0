# What is handed out: the Debian packages, the source archive, and the check that both install and work.

DIST_NAME = dsched-$(DS_VERSION)
DIST_TREE = build/dist/tree

deb:
	@scripts/install-packages build deb $(PAGES_PACKAGES)
	@$(MAKE) --no-print-directory --silent pages
	@rm -rf build/deb
	scripts/build-deb $(DS_VERSION) $(PAGES_DIR) build/deb
	@ls build/deb/*.deb

# The archive holds the last commit, so its version and its pages must be that commit's too.
dist:
	@git diff --quiet HEAD -- dsched.control packaging/META.json.in || \
	    { echo 'make dist needs a clone, with dsched.control and packaging/META.json.in committed' >&2; exit 1; }
	@rm -rf $(DIST_TREE)
	@mkdir -p $(DIST_TREE)
	git archive HEAD | tar -x -C $(DIST_TREE)
	@$(MAKE) --no-print-directory -C $(DIST_TREE) pages
	sed 's/@VERSION@/$(DS_VERSION)/' packaging/META.json.in > build/dist/META.json
	git archive --prefix=$(DIST_NAME)/pages/ $$(printf -- '--add-file=%s ' $(DIST_TREE)/build/pages/*) \
	    --prefix=$(DIST_NAME)/ --add-file=build/dist/META.json --output=build/dist/$(DIST_NAME).tar.gz HEAD
	@rm -rf $(DIST_TREE)

check-packages:
	@test/packages/check

.PHONY: deb dist check-packages
