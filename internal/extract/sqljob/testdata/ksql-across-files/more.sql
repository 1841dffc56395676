insert into merged select id, (f - 32) / 1.8 as temp from b;
