"""The on-disk store of aligned columns.

Each alignment file is scanned into a shard, the shards are merged into a store, and the store is
then queried for any subset of its species.

Coordinates:
    key: `chromosome_id << POSITION_BITS | position`, the 0-based coordinate of a reference base on
        one genome-wide axis. A chromosome's id is its index in name order.
    edges: An interval set, as the increasing keys [start, end, start, end, ...].
    cell: An aligned range of 2**20 keys. The store's index lists the chunks that overlap each cell.
    window: A range of consecutive cells with about 2**21 aligned reference bases. A pass over the
        whole genome processes one window at a time.

Files:
    store: A directory with the index, masks and metadata of a set of shards, which it refers to by
        relative path.
    shard: The file that holds the chunks of one alignment file.
    chunk: Up to 2**20 consecutive reference bases of one alignment file, in file order, with the
        aligned bases of every chosen species.
    track: The data of one species in a chunk: its track runs and its two planes. A last track,
        without planes, describes the reference's own rows.
    track run: One entry of a track's run-length encoding: consecutive columns of the chunk with
        the same state and diagonal.
    plane: A bit array with one bit per column of a chunk. A track's two planes hold the low and
        the high bit of each base code.
    frame: The unit that is compressed and read: a chunk's segments, or one track's runs or planes.

Query results:
    column: One reference base of an alignment block, with the bases aligned to it.
    copy: One of the columns at a key. A key has several copies if alignment blocks overlap there.
    state: Bit flags that give a column's strand, its isolation and the reasons to drop it.
    diagonal: A hash of each species' sequence name, strand and offset from the reference. Columns
        at consecutive keys are adjacent in every species if their diagonals are equal.
    segment: Columns that are consecutive both in key and within one chunk, and have the same state
        and diagonal; one row of a segment table.
    run: A maximal sequence of columns that are adjacent in every requested species.
    site: A key at which every requested species has A, C, G or T, and which no filter drops.
    flank: A column next to a site that is loaded only to provide the site's context.
"""
