#ifndef BB_BARRIERS_CARD_CARD_VALUES_H
#define BB_BARRIERS_CARD_CARD_VALUES_H

/* HotSpot's values. */
enum {
    BB_CARD_DIRTY = 0,
    BB_CARD_YOUNG = 2,    /* G1 up to JDK 25: the card is in a young region */
    BB_CARD_TO_YOUNG = 2, /* JEP 522: the card is known to point into the collection set */
    BB_CARD_CLEAN = 0xff,
};

#endif
