# With PKG_CONFIG_PATH=PREFIX/lib/pkgconfig: `make`, then `./linked`, or `./loaded distance.so`.
PKG_CONFIG ?= pkg-config
DRYKILN := $(shell $(PKG_CONFIG) --variable=drykiln drykiln)
CFLAGS += $(shell $(PKG_CONFIG) --cflags drykiln)
LDLIBS += $(shell $(PKG_CONFIG) --libs drykiln)
TARGETS ?= --target sm_80 --target vulkan

all: linked loaded distance.so

linked: linked.o distance.o
linked.o: distance.h

distance.o distance.h &: ../distance.mlir
	$(DRYKILN) compile $< $(TARGETS) --emit object,header -o .

distance.so: ../distance.mlir
	$(DRYKILN) compile $< $(TARGETS) -o $@
